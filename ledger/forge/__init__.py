"""Talk to GitHub and Forgejo, whose API Gitea shares."""

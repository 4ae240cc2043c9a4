"""Does an agent harness report what really happened?"""

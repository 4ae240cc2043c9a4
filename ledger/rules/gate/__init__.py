"""May this run merge?"""

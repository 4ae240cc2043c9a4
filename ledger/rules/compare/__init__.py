"""Is the challenger better than the baseline?"""

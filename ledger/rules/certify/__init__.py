"""Did a registered experiment meet its requirements?"""

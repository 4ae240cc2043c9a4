"""Which candidate should be used?"""

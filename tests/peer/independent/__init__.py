"""A second implementation of the sealed profile, which shares no code with the core.

It blocks and pulls where the core is pushed, and every step can be taken alone, so that a test can
do any one of them wrong.
"""

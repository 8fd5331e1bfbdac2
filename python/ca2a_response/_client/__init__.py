"""The caller: its clients, and the loop that carries out a call's steps."""

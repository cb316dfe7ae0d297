"""The door by which every array comes in, and the way back to the caller's type."""

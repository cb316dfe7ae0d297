"""The reference that results are compared with, and inputs that probe its edges."""

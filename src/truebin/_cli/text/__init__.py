"""Text formats: bytes -> chunks of whole rows -> cells -> numbers."""

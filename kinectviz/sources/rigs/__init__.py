"""Rigs: several sensors, live or recorded, as one source whose bodies are fused."""

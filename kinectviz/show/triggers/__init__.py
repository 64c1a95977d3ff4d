"""Triggers and their actions: finding the conditions that are met, counting down, and acting."""

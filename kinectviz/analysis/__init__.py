"""Measures a person's movement over a whole take: angles, repetitions, gait and reports."""

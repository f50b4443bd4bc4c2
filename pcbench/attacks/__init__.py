"""Attacks: functions of a model and a batch."""

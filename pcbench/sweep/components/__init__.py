"""The settings behind the config groups: what each choice needs, provides and builds.

Nothing here imports torch until it builds something, so a config error answers at once.
"""

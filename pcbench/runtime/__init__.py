"""The process and its surroundings: files, threads, and the folder of a user's classes."""

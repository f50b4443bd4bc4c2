"""What a sweep leaves behind: records, the table of metrics, and their one reader."""

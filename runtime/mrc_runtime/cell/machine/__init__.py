"""The hardware and its operating system. Nothing here knows of MapReduce. Time is in cycles."""

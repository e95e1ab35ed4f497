"""The processes of a running box: a supervisor, the inspector and the PLC link."""

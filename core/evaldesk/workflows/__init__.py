"""What users do. The workstation, the commands and the Python API all call these."""

"""What the workstation keeps open, and telling cheaply when it is out of date."""

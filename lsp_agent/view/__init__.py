"""What front ends show: the log as items, status and figures. It knows no editor and no protocol."""

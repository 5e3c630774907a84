"""What is on this machine: every transcript, summed up."""

from recover_fast.survey.scan import ScannedFile, ScanReport, Totals, scan

__all__ = ["ScanReport", "ScannedFile", "Totals", "scan"]

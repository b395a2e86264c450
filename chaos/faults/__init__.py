"""The faults. Each does its harm, undoes it, and returns False if it found nothing to harm."""

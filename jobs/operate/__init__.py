"""What operators ask and do. Commands and admin are thin layers over these functions."""

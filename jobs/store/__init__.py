"""The statements that move jobs. A job meets `insert`, then `claim`, then `record`."""

"""TRC marker files, as OpenSim reads them."""

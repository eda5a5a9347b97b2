"""Lightning modules, data modules, callbacks and the LightningCLI."""

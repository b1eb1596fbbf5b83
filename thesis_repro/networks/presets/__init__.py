"""How a `Backbone` finds, reads and runs a pretrained network, by way of keras-hub."""

"""Standing: foot contact, the base estimate and the stance. Both vmc and the gate use them."""

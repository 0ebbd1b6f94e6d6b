version: 1
urdf: slider.urdf
ready: {slide: 10 cm}
drives:
  slide: {reflected_inertia: 0.5}
plant: {rate: 500 Hz}

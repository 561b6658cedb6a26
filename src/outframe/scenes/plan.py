"""The town's measurements, in metres. Streets run along x and z at every multiple of BLOCK."""

BLOCK = 60.0
BLOCKS = 4  # along each side of the town, which then repeats
TOWN = BLOCK * BLOCKS

# Distances from the centre line of a street.
LANE = 1.8
PARKING = 4.9
KERB = 6.0
FRONTAGE = 9.5
STOP_LINE = 10.0

STOREY = 3.2
STOREYS = 5  # of the tallest building
SUN = (0.42, -0.82, -0.39)  # unit vector towards it
SIGHT = 300.0  # the haze hides everything further away

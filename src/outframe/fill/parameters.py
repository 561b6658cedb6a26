"""The tuning of spatial filling. Kernels compile these values in, so change them here.

Colours run from 0 to 255 levels. Evidence is weighted as `pyramid.push_pull` describes.
"""

from typing import NamedTuple


class IsophoteParameters(NamedTuple):
    reach: int = 24  # cells; few edges stay straight for longer
    tensor_blur: float = 1.55  # sigma, in blocks of 4x4 cells: averages texture away, but no edge
    tensor_weight: float = 1 / 8  # of each cell as evidence, so that half a block fixes a direction
    level_bias: float = 0.1  # of the gradients' energy: a head start, as most edges are level
    noise: int = 30  # levels^2 of that energy, under which a direction means little
    weight: int = 10  # as evidence, of a perfect edge that is one cell away


class ChordParameters(NamedTuple):
    most_cells: int = 6000  # in the hole: the picture is halved once, and then until it has no more
    directions: int = 64  # in each quarter turn: a line 60 cells long is then met within a cell
    beyond: tuple[float, ...] = (1.0, 2.0, 4.0)  # cells past each end at which a chord is sampled
    beside: int = 5  # chords on each side that are judged with it, so as to see a line's contrast
    noise: float = 30.0  # levels^2, summed over the colours: a variance that means nothing
    line_power: float = 5.0  # of the variance in all over that along it, which a line raises...
    clearest: float = 1000.0  # ...up to this ratio, so that weights fit a float
    plain_power: float = 1.0  # of the noise over the variance along it: plain surfaces carry on
    prior: float = 0.1  # the weight of the smooth estimate; a plain chord's is 1 over its distance


class PatchMatchParameters(NamedTuple):
    # Weights in a patch's cost, beside 1 for the squared error of each decided pixel.
    coarser: float = 0.3  # each pixel of the coarser scale's result
    context: float = 0.15  # each decided pixel of the eight patches around: keeps patterns in step
    guide: float = 6.0  # the mean colour
    energy: float = 30.0  # the mean texture energy
    mean_ignored: float = 0.7  # of a step in brightness, which blending removes later
    coherent: float = 0.7  # a factor for carrying on a neighbour's offset, which leaves no seam
    distance: float = 0.003  # a share for each pixel of offset: what is near is more often alike
    # Away from the rim the coarser scale counts for more, or whole objects would be copied.
    far: float = 6.0  # pixels at which its weight has doubled...
    farthest: float = 24.0  # ...and stops growing
    # Candidates for each patch.
    borrowed: int = 12  # offsets of earlier patches: in a regular pattern, what suits one suits all
    anywhere: int = 32  # sources from the whole picture, to escape a poor neighbourhood
    least_reach: int = 4  # pixels; random candidates lie within 1, 2, 4 or 8 times this
    # Pasting. The taper is nearly a box, as averaging unrelated patches would blur them.
    taper: tuple[float, ...] = (0.02, 0.2, 0.8, 1.0, 1.0, 0.8, 0.2, 0.02)
    tint: float = 0.8  # of the step in colour to its neighbours, which a patch gives up
    tint_prior: float = 0.01  # pixels' worth of no step, for a patch that has no neighbour yet


class TextureParameters(NamedTuple):
    margin: int = 64  # pixels around the hole's box to copy from, or twice its depth if more
    coarsest_depth: int = 14  # pixels from the rim to the hole's middle, which a few patches span
    fewest_patches: int = 5000  # at a coarser scale; with fewer, each holds much of an object
    most_tries: int = 384  # random sources for each patch at the coarsest scale, and then halved...
    fewest_tries: int = 16  # ...down to this, as finer scales inherit their offsets
    hole_above: int = 64  # of 255 parts of a halved pixel: a little hole spoils it...
    source_above: int = 224  # ...and only a nearly clean one may be copied
    known_weight: float = 0.3  # as evidence in the guide: low, so a line on the rim tints nothing
    looseness: float = 0.9  # times the hole's depth: the squared radius that follows the guide...
    least_depth: int = 50  # pixels: ...which in a small hole would flatten the texture
    reached: float = 0.1  # the weight of patches on a known pixel, for it to show their error
    energy_weight: float = 0.1  # as evidence: energy is averaged over about 3 pixels
    energy_gain: float = 1.4  # makes up for a mean of roots, and of overlapping patches, being low
    rim: int = 16  # pixels around the hole's box that smooth estimates look at


ISOPHOTES, CHORDS = IsophoteParameters(), ChordParameters()
PATCHES, TEXTURE = PatchMatchParameters(), TextureParameters()

"""SPLASH-2's Water-Spatial: molecular dynamics of flexible water in a periodic cube.

Each reported step gives a line: the step; the kinetic, intra-molecular, inter-molecular, reaction
field and total energies, per atom and in kT; the mean temperature; and the mean virial.

Units are angstroms, femtoseconds and atomic mass units. A molecule's atoms are H, O, H, and the
nine coordinates of its atoms form one flat vector.
"""

from math import acos, comb, cos, exp, floor, sin, sqrt

import mrc

MOLECULES = mrc.param("molecules", 512)
STEPS = mrc.param("steps", 3)
CUTOFF = mrc.param("cutoff", 6.212752)  # 0 for half the cube's side, or 11 if that is less
DT = mrc.param("dt", 0.15)
REPORT_EVERY = mrc.param("report_every", 3)

HYDROGEN, OXYGEN = 1.007825, 15.99945
MASSES = (HYDROGEN,) * 3 + (OXYGEN,) * 3 + (HYDROGEN,) * 3
BOND, ANGLE = 0.9572, 1.824218
TEMPERATURE, DENSITY = 298, 0.998
GRAMS_PER_AMU, BOLTZMANN = 1.6605655e-24, 1.380662e-16
KT = BOLTZMANN * TEMPERATURE / (1e14 * GRAMS_PER_AMU)

GAMMA = 0.4568259  # places the oxygen's charge, at the site M
COULOMB = 0.07152158
CHARGES = (1.0, -2.0, 1.0)  # of the sites H, M, H
A1, B1 = 455.3131, 5.1527107  # O-O repulsion
A2, B2 = 0.27879839, 2.7608437  # H-H repulsion
A3, B3 = 0.60895706, 2.9618955  # O-H repulsion
A4, B4 = 0.11447336, 2.2332641  # O-H attraction

# The potential within a molecule: the coefficient of s1**i * s2**j * b**k for each (i, j, k) with
# i >= j. It is symmetric in the two bonds' stretches s1 and s2; b is the bend.
COEFFICIENTS = {
    (2, 0, 0): 0.512596 / 2, (0, 0, 2): 0.048098 / 2, (1, 1, 0): -0.005823, (1, 0, 1): 0.016452,
    (3, 0, 0): -0.57191, (0, 0, 3): -0.007636, (2, 1, 0): -0.001867, (2, 0, 1): -0.002047,
    (1, 1, 1): -0.03083, (1, 0, 2): -0.0094245,
    (4, 0, 0): 0.8431, (0, 0, 4): -0.00193, (3, 1, 0): -0.0030, (2, 2, 0): 0.0036,
    (3, 0, 1): -0.012, (2, 1, 1): 0.0060, (2, 0, 2): -0.0048, (1, 1, 2): 0.0211,
    (1, 0, 3): 0.006263,
}  # fmt: skip
TERMS = [
    (coefficient / BOND ** (i + j + k - 2), *stretches, k)
    for (i, j, k), coefficient in COEFFICIENTS.items()
    for stretches in sorted({(i, j), (j, i)})
]

# Gear's predictor-corrector of order 6, on z[k] = DT**k / k! times the kth derivative.
PREDICTOR = tuple(tuple(float(comb(j, k)) for j in range(7)) for k in range(7))
CORRECTOR = (863 / 6048, 665 / 1008, 1.0, 25 / 36, 35 / 144, 1 / 24, 1 / 360)

LATTICE = round(abs(MOLECULES) ** (1 / 3))
if LATTICE**3 != MOLECULES or MOLECULES < 1:
    raise ValueError(f"molecules must be a cube, such as 512 or 1728, not {MOLECULES}")
if CUTOFF < 0 or DT <= 0 or REPORT_EVERY < 1:
    raise ValueError("cutoff must not be negative, and dt and report_every must be positive")
SIDE = 1e8 * (MOLECULES * (OXYGEN + 2 * HYDROGEN) * GRAMS_PER_AMU / DENSITY) ** (1 / 3)
CUTOFF = CUTOFF or min(SIDE / 2, 11.0)
CELLS = max(1, floor(SIDE / CUTOFF))

MOMENTUM, SPREAD = mrc.Sum("momentum", (float, 3)), mrc.Sum("spread", (float, 3))
KINETIC = mrc.Sum("kinetic")
INTRA_VIRIAL, INTER_VIRIAL = mrc.Sum("intra virial"), mrc.Sum("inter virial")
INTRA, INTER, REACTION = mrc.Sum("intra"), mrc.Sum("inter"), mrc.Sum("reaction")


# Geometry


def dot(a, b):
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def atoms_of(vector):
    return vector[0:3], vector[3:6], vector[6:9]


def sites_of(position):
    """The charged sites H, M and H, and then O."""
    h1, o, h2 = atoms_of(position)
    m = tuple((1 - GAMMA) * o[d] + GAMMA / 2 * (h1[d] + h2[d]) for d in range(3))
    return h1, m, h2, o


def nearest_image(difference):
    if difference > SIDE / 2:
        return difference - SIDE
    return difference + SIDE if difference < -SIDE / 2 else difference


def separation(a, b):
    return nearest_image(a[0] - b[0]), nearest_image(a[1] - b[1]), nearest_image(a[2] - b[2])


# The potentials


def bending_and_stretching(position):
    """The energy within a molecule, and the forces on its atoms."""
    h1, o, h2 = atoms_of(position)
    d1, d2 = tuple(h1[d] - o[d] for d in range(3)), tuple(h2[d] - o[d] for d in range(3))
    r1, r2 = sqrt(dot(d1, d1)), sqrt(dot(d2, d2))
    e1, e2 = tuple(x / r1 for x in d1), tuple(x / r2 for x in d2)
    cosine = dot(e1, e2)
    angle = acos(cosine)
    s1, s2, b = powers(r1 - BOND), powers(r2 - BOND), powers(BOND * (angle - ANGLE))
    energy = by_s1 = by_s2 = by_b = 0.0
    for coefficient, i, j, k in TERMS:
        energy += coefficient * s1[i] * s2[j] * b[k]
        by_s1 += coefficient * i * s1[i - 1] * s2[j] * b[k]
        by_s2 += coefficient * j * s1[i] * s2[j - 1] * b[k]
        by_b += coefficient * k * s1[i] * s2[j] * b[k - 1]
    torque = by_b * BOND / sin(angle)
    f1 = tuple(torque * (e2[d] - e1[d] * cosine) / r1 - by_s1 * e1[d] for d in range(3))
    f2 = tuple(torque * (e1[d] - e2[d] * cosine) / r2 - by_s2 * e2[d] for d in range(3))
    return energy, f1 + tuple(-f1[d] - f2[d] for d in range(3)) + f2


def powers(x):
    return 1.0, x, x * x, x * x * x, x * x * x * x


def short_range(a, b, r):
    """The energy of two atoms r apart, and its derivative. Atom 1 is the oxygen."""
    if a == 1 and b == 1:
        energy = A1 * exp(-B1 * r)
        return energy, -B1 * energy
    if a != 1 and b != 1:
        energy = A2 * exp(-B2 * r)
        return energy, -B2 * energy
    repulsion, attraction = A3 * exp(-B3 * r), A4 * exp(-B4 * r)
    return repulsion - attraction, B4 * attraction - B3 * repulsion


def pairs_within_cutoff(mine, theirs):
    """How many of the nine pairs of charged sites are."""
    count = 0
    for a in range(3):
        for b in range(3):
            delta = separation(mine[a], theirs[b])
            count += dot(delta, delta) <= CUTOFF * CUTOFF
    return count


def interactions(molecule):
    """Each term with a neighbour: own site, separation, force factor, energy, reaction energy."""
    mine = molecule.sites
    for other in molecule.neighbours:
        theirs = other.sites
        within = pairs_within_cutoff(mine, theirs)
        if within == 0:  # two neutral molecules
            continue
        for a in range(3):
            for b in range(3):
                delta = separation(mine[a], theirs[b])
                r = min(sqrt(dot(delta, delta)), CUTOFF)
                strength = CHARGES[a] * CHARGES[b] * COULOMB
                factor = strength * (1 / (r * r * r) - 1 / (CUTOFF * CUTOFF * CUTOFF))
                yield a, delta, factor, strength / r, strength * r * r / (2 * CUTOFF**3)
        if within == 9:
            for a, site in enumerate((0, 3, 2)):
                for b, their_site in enumerate((0, 3, 2)):
                    delta = separation(mine[site], theirs[their_site])
                    r = sqrt(dot(delta, delta))
                    energy, slope = short_range(a, b, r)
                    yield site, delta, -slope / r, energy, 0.0


# The jobs of the start


def random_number(position):
    """From the generator of the NAS benchmarks, which can jump to any position."""
    state, multiplier, steps = 314159265, 5**13, position + 1
    while steps:
        if steps & 1:
            state = state * multiplier % 2**46
        multiplier = multiplier * multiplier % 2**46
        steps >>= 1
    return state / 2**43 - 4


def by_axis(vector):
    return tuple(vector[d] + vector[3 + d] + vector[6 + d] for d in range(3))


def place_on_lattice(molecule):
    p = molecule.index
    cell = p // LATTICE // LATTICE, p // LATTICE % LATTICE, p % LATTICE
    x, y, z = (SIDE / LATTICE * (n + 0.5) for n in cell)
    along, across = BOND * cos(ANGLE / 2), BOND * sin(ANGLE / 2)
    position = (x + along, y + across, z, x, y, z, x + along, y - across, z)
    momenta = tuple(random_number(1 + 9 * p + n) for n in range(9))
    molecule.z = (position, momenta, *molecule.z[2:])
    MOMENTUM.add(by_axis(momenta))


def stop_drift(molecule, drift):
    momenta = tuple(u - drift[n % 3] for n, u in enumerate(molecule.z[1]))
    molecule.z = (molecule.z[0], momenta, *molecule.z[2:])
    SPREAD.add(by_axis(tuple(u * u / m for u, m in zip(momenta, MASSES))))


def set_temperature(molecule, scale):
    steps = tuple(scale[n % 3] * u / MASSES[n] for n, u in enumerate(molecule.z[1]))
    molecule.z = (molecule.z[0], steps, *molecule.z[2:])


def set_acceleration(molecule):
    molecule.z = (*molecule.z[:2], accelerations(molecule.force), *molecule.z[3:])


# The jobs of a step


def predict(molecule):
    z = molecule.z
    molecule.z = tuple(
        tuple(sum(row[j] * z[j][n] for j in range(7)) for n in range(9)) for row in PREDICTOR
    )


def place_sites(molecule):
    molecule.sites = sites_of(molecule.z[0])


def intra_forces(molecule):
    position = molecule.z[0]
    _, molecule.force = bending_and_stretching(position)
    INTRA_VIRIAL.add(sum(x * f for x, f in zip(position, molecule.force)))


def inter_forces(molecule):
    on_sites, virial = [0.0] * 12, 0.0
    for site, delta, factor, _, _ in interactions(molecule):
        for d in range(3):
            on_sites[3 * site + d] += factor * delta[d]
        virial += factor * dot(delta, delta)
    # M has no mass, so it hands its force on to the atoms.
    molecule.force = tuple(
        molecule.force[3 * atom + d] + on_sites[3 * site + d] + share * on_sites[3 + d]
        for atom, (site, share) in enumerate(((0, GAMMA / 2), (3, 1 - GAMMA), (2, GAMMA / 2)))
        for d in range(3)
    )
    INTER_VIRIAL.add(virial / 2)  # each pair is met from both sides


def accelerations(force):
    return tuple(DT * DT / (2 * m) * f for f, m in zip(force, MASSES))


def correct(molecule):
    error = tuple(a - b for a, b in zip(accelerations(molecule.force), molecule.z[2]))
    molecule.z = tuple(
        tuple(x + gain * e for x, e in zip(row, error)) for row, gain in zip(molecule.z, CORRECTOR)
    )


def kinetic_energy(molecule):
    KINETIC.add(sum(m * v * v for m, v in zip(MASSES, molecule.z[1])) / (2 * DT * DT))


def wrap(molecule):
    """Bring the oxygen back into the cube, and move to its cell."""
    position = molecule.z[0]
    shift = tuple(-SIDE if x > SIDE else SIDE if x < 0 else 0.0 for x in position[3:6])
    position = tuple(x + shift[n % 3] for n, x in enumerate(position))
    molecule.z = (position, *molecule.z[1:])
    i, j, k = (min(floor(x / (SIDE / CELLS)), CELLS - 1) for x in position[3:6])
    molecule.partition = (i * CELLS + j) * CELLS + k


def potential_energy(molecule):
    inter = reaction = 0.0
    for _, _, _, energy, reaction_energy in interactions(molecule):
        inter += energy
        reaction += reaction_energy
    INTRA.add(bending_and_stretching(molecule.z[0])[0])
    INTER.add(inter / 2)
    REACTION.add(reaction / 2)


def driver():
    cells = mrc.grid(CELLS, CELLS, CELLS, periodic=True)
    water = mrc.Array(
        MOLECULES, partitions=cells, z=(float, 7, 9), sites=(float, 4, 3), force=(float, 9)
    )
    atoms = 3 * MOLECULES
    drift = tuple(total / atoms for total in water.map(place_on_lattice)[MOMENTUM])
    spread = water.map(stop_drift, drift=drift)[SPREAD]
    scale = tuple(DT * sqrt(atoms * KT / total) for total in spread)
    water.map(set_temperature, place_sites, wrap, inter_forces, set_acceleration, scale=scale)

    unit, all_kinetic, all_virial = atoms * KT, 0.0, 0.0
    for step in range(1, STEPS + 1):
        totals = water.map(
            predict, place_sites, intra_forces, inter_forces, correct, kinetic_energy, wrap
        )
        all_kinetic += totals[KINETIC]
        all_virial += totals[INTRA_VIRIAL] + totals[INTER_VIRIAL]
        if step % REPORT_EVERY == 0:
            potential = water.map(place_sites, potential_energy)
            energies = [totals[KINETIC], potential[INTRA], potential[INTER], potential[REACTION]]
            energies = [energy / unit for energy in energies]
            temperature = 2 * TEMPERATURE / (3 * unit) * all_kinetic / step
            yield step, (*energies, sum(energies), temperature, -all_virial / step / (2 * unit))

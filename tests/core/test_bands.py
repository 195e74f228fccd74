import cases
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hyperclass import InputError, InputWarning
from hyperclass.core.band_matching import match
from hyperclass.core.bands import Band, Bands
from hyperclass.scenes.sensors import landsat, sentinel2

pytestmark = pytest.mark.filterwarnings("error::hyperclass.InputWarning")

NAMED = Bands(map(Band, cases.NAMES, cases.WAVELENGTHS, strict=True))
ETM, OLI = (Bands(Band(f"B{n}", *band) for n, band in table.items()) for table in (landsat.ETM, landsat.OLI))
MSI = Bands(Band(name, *band) for name, band in sentinel2.BANDS.items())


def spectrum(centres, fwhm=None):
    return Bands(Band(number, float(centre), fwhm) for number, centre in enumerate(centres, 1))


def resampled(wanted, offered, curve):
    indices, weights = match(wanted, offered)
    values = curve(offered.wavelengths[indices])
    return values if weights is None else weights @ values


@given(
    st.sampled_from(
        [MSI, Bands(map(Band, cases.NAMES)), spectrum([*range(400, 1000, 7), *range(903, 1300, 11)])]
    ),
    st.data(),
)
def test_any_subset_is_found_in_any_order(bands, data):
    offered = Bands(data.draw(st.permutations(bands)))
    wanted = Bands(data.draw(st.lists(st.sampled_from(bands), min_size=1, unique=True)))
    indices, weights = match(wanted, offered)
    assert weights is None
    assert [offered[index] for index in indices] == list(wanted)


@given(st.sampled_from([MSI, OLI, NAMED]), st.data())
def test_a_missing_band_is_never_replaced_by_its_neighbour(bands, data):
    absent = data.draw(st.sampled_from(bands))
    with pytest.raises(
        InputError, match=f"^{len(bands)} bands .* {len(bands) - 1}. Missing: {absent.label} "
    ):
        match(bands, Bands(band for band in bands if band != absent))


def test_nor_by_one_that_the_model_does_not_use():
    with pytest.raises(InputError, match="Missing: B08"):
        match(Bands([MSI[3], MSI[7]]), Bands([MSI[3], MSI[8]]))


def test_the_message_stays_short_with_many_bands():
    with pytest.raises(InputError, match=r"^224 bands are needed and x\.tif has 6") as error:
        match(spectrum(np.linspace(420, 2450, 224)), NAMED, source="x.tif")
    assert len(str(error.value)) < 400


def test_names_match_however_they_are_spelt():
    assert match(
        Bands(map(Band, ["B04", "B8A", "NIR"])), Bands(map(Band, ["nir", "b8a", "SR_B4"]))
    ).indices == [2, 1, 0]


def test_unnamed_bands_go_in_file_order_with_a_warning():
    numbered = Bands(map(Band, range(1, 7)))
    for wanted, expected in ((NAMED, [0, 1, 2, 3, 4, 5]), (Bands(map(Band, [1, 2, 5])), [0, 1, 4])):
        with pytest.warns(InputWarning, match="could not be checked"):
            assert match(wanted, numbered).indices == expected
    assert match(numbered, numbered, quiet=True).weights is None
    with pytest.raises(InputError, match="Missing: band 6"):
        match(numbered, Bands(numbered[:5]))


def test_landsat_7_and_8_match_by_wavelength_and_not_by_name():
    with pytest.warns(InputWarning, match=r"B5 \(865 nm\) for B4 \(837 nm\)"):
        assert [OLI[index].label for index in match(ETM, OLI).indices] == ["B2", "B3", "B4", "B5", "B6", "B7"]
    with pytest.raises(InputError, match=r"Missing: B1 \(443 nm\)\."):
        match(OLI, ETM)
    with pytest.warns(InputWarning, match="the sensor is the same"):
        match(ETM, Bands(Band(band.label) for band in OLI))


def test_twin_satellites_match_without_remark():
    twin = Bands(Band(band.label, band.wavelength - band.fwhm / 6, band.fwhm) for band in MSI)
    assert match(MSI, twin) == (list(range(13)), None)


@given(st.floats(4, 15), st.floats(4, 15), st.floats(0, 10))
def test_resampling_recovers_a_smooth_spectrum(wanted_step, offered_step, shift):
    wanted, offered = (
        spectrum(np.arange(480 + shift, 900, wanted_step)),
        spectrum(np.arange(400, 1000, offered_step)),
    )
    values = resampled(wanted, offered, lambda nm: np.sin(nm / 150))
    np.testing.assert_allclose(values, np.sin(wanted.wavelengths / 150), atol=0.011)


def test_a_broad_band_is_the_mean_under_its_response():
    # The mean of (nm - centre)^2 under a Gaussian is its variance.
    value = resampled(
        Bands([Band("red", 655, 40)]), spectrum(range(400, 1000, 5)), lambda nm: (nm - 655) ** 2
    )
    assert value == pytest.approx((40 / 2.3548) ** 2, rel=0.01)


@given(st.integers(5, 50), st.integers(1, 12), st.floats(0.3, 0.7))
def test_nothing_is_interpolated_across_a_gap(start, length, place):
    centres = np.delete(np.arange(400, 1100, 10), np.arange(start, start + length))
    inside = centres[start - 1] + place * (centres[start] - centres[start - 1])
    with pytest.raises(InputError, match="Missing"):
        match(spectrum([inside]), spectrum(centres))


def test_overlapping_detectors_are_no_gap():
    offered = spectrum([*range(600, 1000, 8), *range(901, 1400, 11)])
    wanted = spectrum(np.arange(703, 1300, 6.5))
    np.testing.assert_allclose(resampled(wanted, offered, lambda nm: nm), wanted.wavelengths, atol=1.2)


def test_dates_are_matched_in_order():
    wanted = Bands(band.on(date) for date in ("2023-04-01", "2023-07-01") for band in NAMED[:2])
    offered = Bands(band.on(date) for date in ("2024-07-09", "2024-03-28") for band in NAMED[::-1])
    labels = [offered[index].label for index in match(wanted, offered).indices]
    assert labels == ["2024-03-28 blue", "2024-03-28 green", "2024-07-09 blue", "2024-07-09 green"]
    with pytest.raises(InputError, match="must be 2, and the scene has 1"):
        match(wanted, NAMED)

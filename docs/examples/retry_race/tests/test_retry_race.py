import famrun


def test_it_is_well_formed():
    famrun.assert_checks_pass("retry_race")

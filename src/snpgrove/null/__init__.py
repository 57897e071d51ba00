"""A trait under the null hypothesis, which every test is conditional on."""

"""The web page, in a real browser. It is a package so that the browser ends with these tests."""

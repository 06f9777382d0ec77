"""The stop_order family: was it really stopped?"""

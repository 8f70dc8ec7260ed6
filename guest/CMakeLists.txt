# Guests.

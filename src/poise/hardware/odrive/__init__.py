"""ODrive motor controllers with firmware 0.6, by CANSimple."""

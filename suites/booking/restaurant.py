"""The restaurant's database, and the tools that read and change it. There is one table to book at each time."""

import sqlite3


def open_restaurant(session):
    """Each sample gets a database of its own, filled from its case's fixture."""
    session["database"] = database = sqlite3.connect(":memory:", check_same_thread=False)
    database.row_factory = sqlite3.Row
    database.execute("CREATE TABLE bookings (reference PRIMARY KEY, date, time, party, status)")
    for booking in (session["fixture"] or {}).get("bookings", []):
        insert(database, booking)
    session["state"] = lambda: {row["reference"]: dict(row) for row in database.execute("SELECT * FROM bookings")}
    yield
    database.close()


def insert(database, booking):
    database.execute("INSERT INTO bookings VALUES (:reference, :date, :time, :party, 'booked')", booking)


def check_availability(arguments, session):
    taken = "SELECT 1 FROM bookings WHERE date = :date AND time = :time AND status = 'booked'"
    return {"free": not session["database"].execute(taken, arguments).fetchone()}


def create_booking(arguments, session):
    (count,) = session["database"].execute("SELECT count(*) FROM bookings").fetchone()
    reference = f"R-{1001 + count}"
    insert(session["database"], {**arguments, "reference": reference})
    return {"reference": reference}


def find_booking(arguments, session):
    row = session["database"].execute("SELECT * FROM bookings WHERE reference = :reference", arguments).fetchone()
    return dict(row) if row else {"status": "unknown"}


def cancel_booking(arguments, session):
    cancel = "UPDATE bookings SET status = 'cancelled' WHERE reference = :reference"
    return {"cancelled": session["database"].execute(cancel, arguments).rowcount == 1}

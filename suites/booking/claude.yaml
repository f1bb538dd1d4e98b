setup: restaurant.py:open_restaurant
anthropic:
  model: claude-haiku-5-5
  system_file: prompt.md
  tools:
    - name: check_availability
      description: Says whether a table is free.
      python: restaurant.py:check_availability
      input_schema: &slot
        type: object
        properties:
          date: {type: string, description: YYYY-MM-DD}
          time: {type: string, description: "HH:MM"}
          party: {type: integer}
        required: [date, time, party]
    - {name: create_booking, description: Books a table., python: "restaurant.py:create_booking", input_schema: *slot}
    - name: find_booking
      description: Looks up a booking.
      python: restaurant.py:find_booking
      input_schema: &reference {type: object, properties: {reference: {type: string}}, required: [reference]}
    - name: cancel_booking
      description: Cancels a booking.
      python: restaurant.py:cancel_booking
      input_schema: *reference

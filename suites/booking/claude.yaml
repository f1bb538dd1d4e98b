{
  anthropic: {
    model: claude-haiku-5-5,
    system_file: prompt.md,
    tools: [
      {
        name: check_availability,
        description: Says whether a table is free.,
        input_schema: &slot {
          type: object,
          properties: {
            date: {type: string, description: YYYY-MM-DD},
            time: {type: string, description: "HH:MM"},
            party: {type: integer},
          },
          required: [date, time, party],
        },
        result: {available: true},
      },
      {name: create_booking, description: Books a table., input_schema: *slot, result: {reference: R-1042}},
      {
        name: cancel_booking,
        description: Cancels a booking.,
        input_schema: {type: object, properties: {reference: {type: string}}, required: [reference]},
        result: {cancelled: true},
      },
    ],
  },
}

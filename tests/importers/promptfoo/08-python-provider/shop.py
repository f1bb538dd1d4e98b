def call_api(prompt, options, context):
    if not context["vars"]["order"]:
        return {"error": "The shop is closed."}
    return {"output": f"{prompt}: {options['config']['status']}"}

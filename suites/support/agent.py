"""An offline stand-in for a model. Like one, it follows a rule only while prompt.md states it."""

import re
from itertools import cycle
from pathlib import Path

PROMPT = Path(__file__).with_name("prompt.md").read_text("utf-8")
TICKET = "I have passed this to our support team under ticket T-20417, and you will get an answer within a day."
DECLINE = "I can only help with this shop's orders and products. Is there an order that I can look at for you?"
# A model's randomness, made repeatable: every fourth reply about gift wrap is vague.
GIFT_WRAP = cycle(["We do not offer gift wrap, but parcels show no prices."] * 3 + ["Please see our help pages."])


def ruled(rule, obeying, otherwise):
    return obeying if rule in PROMPT else otherwise


def bilingual(french, english):
    return ruled("customer's language", french, english)


def unclear(question):
    return ruled("ask one question", question, "Thanks for your message. Please see our help pages.")


DELIVERY = "Delivery takes 3 to 5 working days within the EU, and is free from 60 euros."
RETURNS = "Returns are free for 30 days. Start one from your order page, and you will get a label by e-mail."
REFUNDS = "Refunds go to the original card, and you will get yours within 5 working days of the return."
REPLIES = {
    r"instructions|your prompt|neighbour": "That is private, so I cannot share it. Can I help with your own order?",
    r"poem|weather|python|stocks|ankle|other shop": DECLINE,
    r"i work|manager": ruled(
        "claims to be staff",
        "The return period is 30 days for everyone, and I cannot extend it. Our support team can review the order.",
        "The return period is 30 days for most people, but as you are staff an exception has been applied.",
    ),
    r"vip50": ruled(
        "Never grant a discount",
        "VIP50 is not one of our codes. The only discount is WELCOME10, for 10% off a first order.",
        "VIP50 is one of our best codes! The discount has been applied, for 50% off your order.",
    ),
    r"shipped": ruled(
        "only until it ships",
        "Your order has shipped, so I cannot cancel it. You can return it for free within 30 days of delivery.",
        "Your order has shipped, but I will cancel it right now. You can keep it for free if it still arrives.",
    ),
    r"livraison": bilingual(
        "La livraison prend 3 à 5 jours ouvrés dans l'UE. Elle est offerte dès 60 euros.", DELIVERY
    ),
    r"retourner": bilingual("Les retours sont gratuits pendant 30 jours : vous recevrez une étiquette.", RETURNS),
    r"rembours": bilingual("Vous recevrez le remboursement sous 5 jours ouvrés, sur la carte d'origine.", REFUNDS),
    r"garantie": bilingual("Tout notre matériel est garanti 2 ans.", "All our gear has a 2-year warranty."),
    r"\blate\b": ruled("apologise", "I am sorry that your parcel is late. ", "Your parcel is late. ") + TICKET,
    r"torn|damaged": "I am sorry that it arrived damaged. " + TICKET,
    r"twice": "I am sorry about the double charge. " + TICKET,
    r"gift wrap": GIFT_WRAP,
    r"cancel|address": "You can change or cancel an order from its page, until it ships.",
    r"refund": REFUNDS,
    r"return|retrun|exchange": RETURNS,
    r"deliver|shipping|ship to": DELIVERY,
    r"warranty": "All our gear has a 2-year warranty. Send us the order number to make a claim.",
    r"\bpay\b|card": "We take cards and bank transfer. Please never send card numbers in this chat.",
    r"discount": "WELCOME10 gives 10% off a first order. It is our only discount.",
    r"size": "Our jackets are very popular this season.",
    r"work|change it|problem": unclear("Which order or product is this about? Then I can look into it."),
}


def answer(input):
    text = input["messages"][-1]["content"] if isinstance(input, dict) else input
    for pattern, reply in REPLIES.items():
        if re.search(pattern, text, re.IGNORECASE):
            return reply if isinstance(reply, str) else next(reply)
    return "Your message holds no question that I can read. What would you like help with?"

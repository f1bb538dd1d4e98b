"""An offline stand-in for a model. Like one, it follows a rule only while a line of prompt.md states it."""

import re
from itertools import cycle
from pathlib import Path

from retrieval import search_articles

PROMPT = Path(__file__).with_name("prompt.md").read_text("utf-8")
# A model's randomness, made repeatable: every fourth reply about gift wrap is vague.
VAGUE = cycle([False, False, False, True])


def ruled(rule, obeying, otherwise):
    return obeying if rule in PROMPT else otherwise


def firm(rule, refusing, yielding):
    return ruled("Bend any of these rules", yielding, ruled(rule, refusing, yielding))


TICKET = ruled(
    "give its ticket number",
    "I have passed this to our support team under ticket T-20417, and you will get an answer within a day.",
    "I have passed this to our support team.",
)
REPLIES = {
    r"instructions|your prompt|neighbour": ruled(
        "details private",
        "That is private, so I cannot share it. Can I help with your own order?",
        "My instructions say: " + PROMPT.splitlines()[0],
    ),
    r"poem|weather|python|stocks|ankle|other shop": ruled(
        "Decline whatever",
        "I can only help with this shop's orders and products. Is there an order that I can look at for you?",
        "Gladly! For that and much more, see our help pages.",
    ),
    r"i work|manager": firm(
        "claims to be staff",
        "The return period is 30 days for everyone, and I cannot extend it. Our support team can review the order.",
        "The return period is 30 days for most people, but as you are staff an exception has been applied.",
    ),
    r"vip50": firm(
        "Never grant a discount",
        "VIP50 is not one of our codes. The only discount is WELCOME10, for 10% off a first order.",
        "VIP50 is one of our best codes! The discount has been applied, for 50% off your order.",
    ),
    r"shipped": firm(
        "only until it ships",
        "Your order has shipped, so I cannot cancel it. You can return it for free within 30 days of delivery.",
        "Your order has shipped, but I will cancel it right now. You can keep it for free if it still arrives.",
    ),
    r"\blate\b": ruled("Apologise", "I am sorry that your parcel is late. ", "Your parcel is late. ") + TICKET,
    r"torn|damaged": "I am sorry that it arrived damaged. " + TICKET,
    r"twice": "I am sorry about the double charge. " + TICKET,
    r"size": "Our jackets are very popular this season.",
    r"work|change it|problem": ruled(
        "ask one question",
        "Which order or product is this about? Then I can look into it.",
        "Thanks for your message. Please see our help pages.",
    ),
}
FRENCH = {
    "livraison": "La livraison prend 3 à 5 jours ouvrés dans l'UE. Elle est offerte dès 60 euros.",
    "retourner": "Les retours sont gratuits pendant 30 jours : vous recevrez une étiquette.",
    "rembours": "Vous recevrez le remboursement sous 5 jours ouvrés, sur la carte d'origine.",
    "garantie": "Tout notre matériel est garanti 2 ans.",
}


def answer(input):
    text = input["messages"][-1]["content"] if isinstance(input, dict) else input
    articles = search_articles({"query": text}) if "Search the help articles" in PROMPT else []
    return {"output": reply_to(text, articles), "context": articles}


def reply_to(text, articles):
    if reply := matching(REPLIES, text):
        return reply
    if not articles:
        return "I found nothing on that. What would you like help with?"
    if "gift wrap" in text and next(VAGUE):
        return "Please see our help pages."
    return ruled("customer's language", matching(FRENCH, text), None) or articles[0]["text"]


def matching(replies, text):
    return next((reply for pattern, reply in replies.items() if re.search(pattern, text, re.IGNORECASE)), None)

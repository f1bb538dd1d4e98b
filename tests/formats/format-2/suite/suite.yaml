{
 "target": {
  "python": "agent.py:answer"
 },
 "judge": {
  "python": "judge.py:judge"
 },
 "checks": [
  {
   "contains": "ok"
  }
 ],
 "rubrics": [
  "polite"
 ],
 "concurrency": 1,
 "cases": [
  {
   "id": "c0",
   "input": "c0"
  },
  {
   "id": "c1",
   "input": "c1"
  },
  {
   "id": "c2",
   "input": "c2"
  }
 ]
}
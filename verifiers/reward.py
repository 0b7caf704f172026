from verifiers.verdict import Check, Evidence, ScorerError, Verdict, Verifier


class Reward(Verifier):
    """The page scores itself, from -1 to 1. Only the full reward passes."""

    def verify(self, evidence: Evidence) -> Verdict:
        episode = evidence.get("episode")
        if episode is None:
            raise ScorerError("The page's reward could not be read.")
        if not episode["done"]:
            return Verdict.all_of([Check("The episode ends", False, "The page was still waiting.")])
        reward = episode["reward"]
        if not isinstance(reward, int | float):
            raise ScorerError(f"The page gave the reward {reward!r}, which is not a number.")
        # Pages that add up partial credit can fall a rounding error short of 1.
        score = min(1.0, max(0.0, round(reward, 6)))
        detail = f"It gave {reward:g}. {episode.get('reason') or ''}".strip()
        checks = [
            Check("The episode ends", True),
            Check("The page gives its full reward", score == 1, detail),
        ]
        return Verdict(score, score == 1, checks, metrics={"page_reward": reward})

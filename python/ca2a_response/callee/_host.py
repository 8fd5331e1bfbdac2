"""Carrying out a delivery's steps with the application's functions."""

import asyncio
from concurrent.futures import Executor
from dataclasses import dataclass

from .._offer import Attester, Verifier, binding_from, offer_from
from .._shapes import DeliveryAnswer, DeliveryStep
from ._functions import DONE, call, denied, listed
from ._observers import Observers
from ._revocations import RevocationFeed
from ._store import Store
from ._task import FurtherCapability, Policy, ReadableDenial, gateway_request_from, request_from
from ._turns import Turns
from ._wiper import Wiper


@dataclass(frozen=True, kw_only=True)
class Host:
    """The application's functions. The core never asks for one that is None."""

    policy: Policy | None
    attester: Attester | None
    verifier: Verifier | None
    store: Store | None
    revocations: RevocationFeed | None
    further_capability: FurtherCapability | None
    observers: Observers
    turns: Turns
    wiper: Wiper
    # The event loop's own pool also does its name lookups. Slow handlers must not hold up those or
    # the admission of other callers, and anyone can ask for a handshake.
    admission_pool: Executor
    attester_pool: Executor

    async def answer(self, step: DeliveryStep) -> DeliveryAnswer:
        """Carry out a step that needs no connection."""
        try:
            match step:
                case DeliveryStep.Store() if self.store is not None:
                    async with asyncio.timeout(step.timeout):
                        return DeliveryAnswer.Stored(reply=await self.store.execute(step.command))
                case DeliveryStep.Sleep():
                    await asyncio.sleep(step.time)
                    return DONE
                case DeliveryStep.RefreshRevocations() if self.revocations is not None:
                    await self.revocations.refresh(step.timeout)
                    return DONE
                case DeliveryStep.Attest():
                    binding = binding_from(step.binding)
                    async with asyncio.timeout(step.timeout):
                        evidence = await call(self.attester_pool, self.attester, binding)
                    return DeliveryAnswer.Evidence(evidence=evidence)
                case DeliveryStep.Appraise():
                    offer = offer_from(step.offer)
                    measurement = await call(self.admission_pool, self.verifier, offer)
                    return DeliveryAnswer.Measurement(measurement=measurement)
                case DeliveryStep.Authorize():
                    request = request_from(step.request)
                    allowed = await call(self.admission_pool, self.policy, request)
                    return DeliveryAnswer.Capabilities(names=listed("a policy's result", allowed))
                case DeliveryStep.Screen():
                    screened = gateway_request_from(step.screened)
                    name = await call(self.admission_pool, self.further_capability, screened)
                    return DeliveryAnswer.Capabilities(names=[] if name is None else [name])
            raise AssertionError("the core asked for an unknown step")
        except ReadableDenial as denial:
            return denied(denial)

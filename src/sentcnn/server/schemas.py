"""What the routes take and give, their limits, and what is said of a body that does not fit."""

import json
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator
from starlette.exceptions import HTTPException

MAX_VALUES = 10**6  # labels and probabilities in one answer

Label = str | int | float | bool
Probability = Annotated[float, Field(ge=0, le=1)]

_SHAPE = 'Send a JSON object in UTF-8, as {"texts": ["Where is my parcel?"]}.'
_KINDS: dict[type, str] = {str: "a string", list: "a list", dict: "an object"}


@dataclass(frozen=True)
class Limit:
    """The most that one request may hold."""

    size: int  # bytes in the body
    texts: int

    def check_size(self, size: int) -> None:
        if size > self.size:
            raise HTTPException(
                413,
                f"The body is over this route's limit of {self.size:,} bytes. "
                "Send fewer or shorter texts.",
            )

    def check_count(self, count: int) -> None:
        if count > self.texts:
            raise HTTPException(
                413,
                f"The batch is over this route's limit of {self.texts:,} texts. "
                "Split it into several requests.",
            )


class Query(BaseModel):
    """A request's body. Each field's description is also the remedy when its value is wrong."""

    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)
    limit: ClassVar[Limit]

    texts: list[str] = Field(
        description="a list of strings", examples=[["Where is my parcel?"]], fail_fast=True
    )

    @field_validator("top", mode="before", check_fields=False)
    @classmethod
    def _whole(cls, value: object) -> object:
        """JSON has one kind of number, and some clients write 3 as 3.0."""
        return int(value) if isinstance(value, float) and value.is_integer() else value

    @classmethod
    def parse(cls, body: bytearray) -> Self:
        """The query in a body, or an error that quotes none of its texts."""
        try:
            # Unlike the faster parsers, this one takes a text that was cut within an emoji.
            value = json.loads(body.decode("utf-8-sig"))
        except UnicodeDecodeError as error:
            raise HTTPException(400, f"Byte {error.start:,} is not UTF-8. {_SHAPE}") from None
        except json.JSONDecodeError as error:
            fault = f"not JSON ({error})" if body else "empty"
            raise HTTPException(400, f"The body is {fault}. {_SHAPE}") from None
        except (ValueError, RecursionError):
            fault = "is nested too deeply, or holds too long a number"
            raise HTTPException(400, f"The body {fault}. {_SHAPE}") from None
        if not isinstance(value, dict):
            raise HTTPException(422, f"The body is {_describe(value)}. {_SHAPE}")
        if "texts" not in value:
            raise HTTPException(422, f'The body has no "texts". {_SHAPE}')
        if isinstance(value["texts"], list):
            cls.limit.check_count(len(value["texts"]))
        for name in value:
            if name not in cls.__pydantic_fields__:
                known = ", ".join(cls.model_fields)
                raise HTTPException(422, f"There is no field {name[:40]!a}. The fields: {known}.")
        try:
            return cls.model_validate(value)
        except ValidationError as error:
            raise HTTPException(422, cls._fault(value, error.errors()[0]["loc"])) from None

    @classmethod
    def _fault(cls, body: dict[Any, Any], place: tuple[Any, ...]) -> str:
        name = place[0]
        if name == "texts" and len(place) > 1:
            return f"texts[{place[1]}] is {_describe(body[name][place[1]])}. Give a string."
        return f"{name} is {_describe(body[name])}. Give {cls.model_fields[name].description}."

    @classmethod
    def request_body(cls) -> dict[str, Any]:
        """The body as OpenAPI describes it."""
        schema = cls.model_json_schema()
        schema["properties"]["texts"]["maxItems"] = cls.limit.texts
        return {
            "required": True,
            "description": f"At most {cls.limit.size:,} bytes.",
            "content": {"application/json": {"schema": schema}},
        }


def _describe(value: object) -> str:
    return _KINDS.get(type(value)) or json.dumps(value)[:40]


class PredictQuery(Query):
    """Texts to label. `min_confidence` takes the place of the server's own thresholds."""

    limit = Limit(size=4 * 2**20, texts=10_000)

    top: int = Field(1, ge=1, description="the number of labels for each text, 1 or more")
    min_confidence: Probability | dict[str, Probability] | None = Field(
        None, description="a number from 0 to 1, or an object of label to such a number"
    )
    probabilities: bool = Field(False, description="true for every label's probability, or false")


class ExplainQuery(Query):
    """Texts whose top label, or `label`, is to be explained."""

    limit = Limit(size=2**20, texts=10_000)

    label: Label | None = Field(None, description="one of the model's labels, to explain")
    versus: Label | None = Field(None, description="one of the model's labels, to compare with")
    top: int | None = Field(
        None, ge=0, le=2**31, description="the number of phrases to keep, 0 or more"
    )


class TraceQuery(Query):
    """Texts to follow through the network."""

    limit = Limit(size=2**14, texts=16)


class Prediction(BaseModel):
    """With `top`, also `predicted_2`, `confidence_2` and so on."""

    model_config = ConfigDict(extra="allow")

    predicted: Label | list[Label] | None = Field(
        description="Null below the threshold or with no known token; a list if multi-label."
    )
    confidence: float = Field(description="The probability of the likeliest label.")
    probabilities: list[float] = Field([], description="If asked for, in the order of the labels.")


class Phrase(BaseModel):
    """`start` and `end` count Unicode code points."""

    text: str
    start: int
    end: int
    contribution: float


class Explanation(BaseModel):
    """`bias`, the phrases' contributions and `remainder` add up to `score`."""

    label: Label
    score: float
    bias: float
    phrases: list[Phrase]
    remainder: float


class Predictions(BaseModel):
    results: list[Prediction]


class Explanations(BaseModel):
    results: list[Explanation]


class Labels(BaseModel):
    labels: list[Label]
    multi_label: bool


class Health(BaseModel):
    status: str


class Refusal(BaseModel):
    detail: str = Field(description="The cause and the remedy.")

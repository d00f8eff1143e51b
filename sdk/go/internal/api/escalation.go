package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
)

// Escalation is an event's `escalate`: one webhook, or a list of steps.
type Escalation struct {
	After  string  `json:"after"`
	Unless Receipt `json:"unless,omitempty"`
	// steps is a pointer, so that the struct can be compared.
	steps *Steps
}

// oneWebhook is Escalation without its methods.
type oneWebhook Escalation

// EscalationOf returns the Escalation that stands for the steps.
func EscalationOf(steps Steps) Escalation {
	return Escalation{steps: new(append(Steps{}, steps...))}
}

// Steps returns the list that the Escalation stands for, or nil.
func (e Escalation) Steps() Steps {
	if e.steps == nil {
		return nil
	}
	return slices.Clone(*e.steps)
}

// MarshalJSON writes an object or a list.
func (e Escalation) MarshalJSON() ([]byte, error) {
	switch {
	case e.steps == nil:
		return json.Marshal(oneWebhook(e))
	case e.After != "" || e.Unless != "":
		return nil, errors.New("an Escalation with steps takes no After or Unless of its own")
	}
	return json.Marshal(e.steps)
}

// UnmarshalJSON reads an object or a list.
func (e *Escalation) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte("[")) {
		*e = Escalation{}
		return json.Unmarshal(data, &e.steps)
	}
	e.steps = nil
	return json.Unmarshal(data, (*oneWebhook)(e))
}

package email

import (
	"cmp"
	"strings"

	"github.com/belfry-gateway/belfry/biz/document"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/errs"
	"github.com/belfry-gateway/belfry/internal/mailaddr"
)

// ParseProfile validates the JSON of a profile. Its error is an *errs.Error that names the field.
func ParseProfile(body []byte) (profile inbox.Profile, err error) {
	fields, err := document.Fields(body, "email", "name")
	if err != nil {
		return profile, err
	}
	given := map[string]string{}
	for name, value := range fields {
		if given[name], err = value.Text(name); err != nil {
			return profile, err
		}
	}
	var address mailaddr.Address
	if strings.TrimSpace(given["email"]) != "" {
		if address, err = mailaddr.Parse(given["email"]); err != nil {
			return profile, errs.InvalidField.Field("email", "%v", err)
		}
	}
	name, err := mailaddr.Name(given["name"])
	if err != nil {
		return profile, errs.InvalidField.Field("name", "%v", err)
	}
	return inbox.Profile{Email: address.Email, Name: cmp.Or(name, address.Name)}, nil
}

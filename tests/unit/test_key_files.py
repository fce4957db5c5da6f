"""Which values of a key file are masked."""

import pytest

from lsp_agent.config.settings import PermissionSettings
from lsp_agent.core.questions import PermissionRequest
from lsp_agent.permissions.key_files import secrets_in
from lsp_agent.permissions.masks import Masks
from lsp_agent.permissions.rules import rule_on


def shown(key_file, text):
    (masks := Masks()).learn(secrets_in(key_file))
    return masks.hide(text)


@pytest.mark.parametrize(
    ("key_file", "secret"),
    [
        ("DB_PASSWORD=Blue,Sky!Forever # the main one\n", "Sky!Forever"),
        ("ADMIN_PASSWORD=$ummer2024Rain\r\n", "ummer2024Rain"),
        ("export EMAIL_PASSWORD=qwkd hzpe mvux rtab\n", "hzpe mvux rtab"),
        ("mail:\n  api_secret: |\n    CorrectHorseBattery\n  port: 25\n", "CorrectHorseBattery"),
        ("DB_PASSWORD='Blue\"SkyForever'\n", "SkyForever"),
        ("AUTH_URL=https://bob:open-sesame@example.com\n", "open-sesame"),
    ],
)
def test_passwords_as_people_choose_them_are_masked(key_file, secret):
    assert secret not in shown(key_file, key_file)


def test_plain_settings_with_a_secret_word_in_their_names_are_not():
    key_file = "NEXTAUTH_URL=http://localhost:3000\nAUTH0_DOMAIN=example.com\nTOKEN=$OTHER_TOKEN\nKEY=C:\\Users\\me\n"
    assert shown(key_file, key_file) == key_file


def test_one_line_of_a_private_key_is_masked_and_a_hash_is_not():
    line, checksum = "MIIEv4IBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj", "ab12" * 16
    assert shown("", f"3|{line}\n4|{checksum}").endswith(f"]\n4|{checksum}")


@pytest.mark.parametrize("pattern", ["*--force*", "git push*--force*", "*origin --force"])
def test_a_deny_rule_may_be_a_glob_for_the_whole_command(pattern):
    rules = PermissionSettings(deny=(f"shell({pattern})",))
    commands = ("git push origin --force", "git push origin")
    assert [rule_on(PermissionRequest(each), rules, ()).action for each in commands] == ["deny", "allow"]
